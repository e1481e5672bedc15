"""OpenAI's Chat Completions API in front of each provider's `ChatClient` stack.

The client runs its own tools. No call reaches it unless the call is whole, offered and valid.
"""
