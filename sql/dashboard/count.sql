-- How many rows a list has.
SELECT count(*) AS total FROM :matching AS listed
