"""The release, as in setup.py and package.xml."""

VERSION = "0.3.0"
