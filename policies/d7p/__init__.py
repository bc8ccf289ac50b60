"""D7P, the text protocol of Drop7 engines: a client for external ones, and a server for ours."""
