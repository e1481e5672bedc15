"""What neither an application nor a starter may import."""
