"""What every part needs: errors, files, the array type and the version."""
