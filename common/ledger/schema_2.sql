-- From version 1 to version 2.

-- Which text of the functions is installed, and the release that installed it.
ALTER TABLE feedd.version ADD functions bigint, ADD release text;
