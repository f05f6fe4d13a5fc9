-- One page of :notes, the nearest to a day first, each cut to :characters.
SELECT note_id, note_date, note_title, left(note_text, :characters) AS note_text, length(note_text) > :characters AS is_cut
FROM :notes AS note
ORDER BY abs(days_between(note_date, :near)), note_date DESC, note_id
LIMIT :most OFFSET :skipped
