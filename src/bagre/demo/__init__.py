"""The web demo. `app` needs the extra `demo`; `space` does not."""
