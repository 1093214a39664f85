"""All that is known about the projects and params of earlier releases."""
