"""OpenTelemetry spans and metrics, named by its conventions for generative AI."""
