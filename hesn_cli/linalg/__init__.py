"""Ridge factors, and the threads that compute them."""
