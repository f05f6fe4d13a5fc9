import pytest

from omop_adapter.database.engines.spark.dialect import render, rewrite
from omop_adapter.errors import DatabaseError
from tests.support import query


def test_a_union_that_spark_would_misalign_is_refused():
    with pytest.raises(DatabaseError, match="Join with ON"):
        rewrite(query("SELECT a.* FROM a JOIN b USING (id) UNION ALL SELECT * FROM a"))


def test_an_inner_with_stays_where_its_names_hide_no_other():
    text = "WITH a AS (SELECT 1 AS n) SELECT n FROM (WITH a AS (SELECT 2 AS n) SELECT n FROM a) AS b"
    assert render(rewrite(query(text))).replace("`", "") == text
