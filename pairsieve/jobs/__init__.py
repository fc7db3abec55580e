"""Jobs: what was asked (`spec`), what is stored of one (`ledger`), and the tasks that get it done (`redis`)."""
