-- Every company, figure and person here is invented.
CREATE TABLE IF NOT EXISTS reports (ticker TEXT, type TEXT, year INTEGER, text TEXT UNIQUE);
CREATE TABLE IF NOT EXISTS figures (ticker TEXT, year INTEGER, income REAL, equity REAL, debt REAL, market_value REAL, UNIQUE (ticker, year));
CREATE TABLE IF NOT EXISTS memories (user TEXT NOT NULL, text TEXT NOT NULL, UNIQUE (user, text));
CREATE TABLE IF NOT EXISTS embeddings (text TEXT PRIMARY KEY, embedding TEXT NOT NULL);

INSERT OR IGNORE INTO reports VALUES
  ('KELP', '10-K', 2024, 'Sales of seaweed packaging rose to $310 million.'),
  ('KELP', '10-K', 2025, 'Sales of seaweed packaging rose to $425 million.'),
  ('KELP', '10-K', 2025, 'The main threat to the business is storms, which can destroy a harvest.'),
  ('KELP', '10-K', 2025, 'The company employs 1,900 people.'),
  ('KELP', 'earnings_call', 2025, 'We plan to open a second factory, in Bergen, next spring.'),
  ('VOLT', '10-K', 2025, 'The main threat to the business is the price of lithium.'),
  ('VOLT', '10-Q', 2025, 'A recall of faulty chargers cost $18 million in the third quarter.');

-- In millions of dollars.
INSERT OR IGNORE INTO figures VALUES
  ('KELP', 2024, 31, 250, 150, 620),
  ('KELP', 2025, 48, 300, 120, 1080),
  ('VOLT', 2025, 90, 1200, 1620, 2970);

INSERT OR IGNORE INTO memories VALUES
  ('ada', 'I never invest in tobacco.'),
  ('ada', 'I am saving up to buy a sailboat.'),
  ('ada', 'I like my answers short.'),
  ('bo', 'I am saving up to buy a vineyard.'),
  ('bo', 'My brokerage account is nicknamed Marmalade.');
