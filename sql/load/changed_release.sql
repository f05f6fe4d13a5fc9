-- The staged vocabulary release and the loaded one, if they differ. Athena names it in the row "None".
SELECT staged.vocabulary_version AS offered, present.vocabulary_version AS loaded
FROM work.staged
JOIN cdm.vocabulary AS present ON present.vocabulary_id = staged.vocabulary_id
WHERE staged.vocabulary_id = 'None' AND staged.vocabulary_version <> present.vocabulary_version
