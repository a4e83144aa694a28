"""Pixels to pixels, in four steps: `prepare`, `measure`, decide (`analysis` and `plan`), and `render`."""
