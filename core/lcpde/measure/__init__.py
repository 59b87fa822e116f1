"""Measurements on images: noise, registration, thresholds, masks and labels."""
