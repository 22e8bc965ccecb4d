"""Result tables as files, pages and text."""
