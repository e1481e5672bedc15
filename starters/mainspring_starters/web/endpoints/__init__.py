"""One module for each resource. `web/api.py` says where they are, and who may call them."""
