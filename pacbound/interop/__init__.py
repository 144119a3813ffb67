"""Support for models from other libraries: scoring them, and rebuilding them as ReEDs."""
