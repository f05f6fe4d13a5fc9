-- How many of the page's notes must be read.
SELECT COUNT(*) AS notes FROM work.page_note WHERE unread
