"""CSV and TSV: converted to Parquet on the way in, and written as one file on the way out."""
