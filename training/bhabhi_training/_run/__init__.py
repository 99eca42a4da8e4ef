"""What a run stands on: its config, folder, cluster, curves and console."""
