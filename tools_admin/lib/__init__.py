"""General helpers that know nothing of the catalog: JSON, patterns, stems, threads, deadlines."""
