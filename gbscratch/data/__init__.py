"""From a file or a frame to a Dataset.

`reading` gives a frame of named columns, `table` reads their cells as numbers or dates,
`inference` decides what each column is, and `loading` puts the Dataset together.
"""
