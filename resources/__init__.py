"""Bundled sample images, the pretrained model, policies and icons."""
