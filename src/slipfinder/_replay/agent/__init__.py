"""Run an unchanged agent behind a proxy, which records its calls and can serve them again."""
