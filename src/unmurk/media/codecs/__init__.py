"""One module for each format of stills. `media.codec.Module` says what each provides."""
