"""What runs inside Firesteel's Python processes: the bridge in a driver, and the workers."""
