"""Reads the table in a CSV, Excel or Parquet file."""
