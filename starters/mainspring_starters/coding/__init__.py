"""`CodingStarter`: file tools that are confined to one folder."""
