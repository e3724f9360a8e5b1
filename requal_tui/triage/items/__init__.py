"""The items behind a row: listing, filtering and exporting them."""
