"""What the scenarios drive Firesteel with: kubectl, the command, metrics and node faults."""
