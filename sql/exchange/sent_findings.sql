-- What one server holds, or may hold, of some persons or of everyone.
SELECT * FROM results.sent_finding WHERE server = :server AND (:everyone OR person_id IN :persons)
