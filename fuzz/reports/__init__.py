"""What a campaign leaves for people to read: a bug report for each finding, and one page."""
