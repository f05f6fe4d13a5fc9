-- Whether CONCEPT_ANCESTOR has any rows.
SELECT EXISTS (SELECT 1 FROM cdm.concept_ancestor)
