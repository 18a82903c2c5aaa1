"""What a campaign has found: the records, their grouping, and the folder that keeps them."""
