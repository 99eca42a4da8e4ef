"""Networks on torch: ours and a user's own."""
