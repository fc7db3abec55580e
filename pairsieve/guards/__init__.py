"""What a job may read and reach, how much it may bring, and what no log may show."""
