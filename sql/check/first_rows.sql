-- A table's first rows. Storing them shows whether each column can be read as its declared type.
SELECT * FROM :facts AS facts LIMIT :most
