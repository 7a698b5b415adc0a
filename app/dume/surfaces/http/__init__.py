"""The HTTP door: the guard, the ASGI application and the REST routes."""
