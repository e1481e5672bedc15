"""A shop's customer service. Try it with `mainspring chat -C sample_app`."""
