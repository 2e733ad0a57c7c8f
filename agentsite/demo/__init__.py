"""The demo shop that `serve --demo` loads: its data, tools, catalog and storefront."""
