-- Run at every start. It adds what is missing and changes nothing that is there.
BEGIN IMMEDIATE;

CREATE TABLE IF NOT EXISTS products (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    name_zh TEXT NOT NULL,
    price INTEGER NOT NULL,
    stock INTEGER NOT NULL
);

CREATE TABLE IF NOT EXISTS orders (
    id TEXT PRIMARY KEY COLLATE NOCASE,
    customer TEXT NOT NULL,
    product INTEGER NOT NULL REFERENCES products,
    quantity INTEGER NOT NULL,
    total INTEGER NOT NULL,
    refunded INTEGER NOT NULL CHECK (refunded BETWEEN 0 AND total),
    status TEXT NOT NULL
);

CREATE TABLE IF NOT EXISTS refunds (
    call_id TEXT PRIMARY KEY,
    order_id TEXT NOT NULL REFERENCES orders,
    amount INTEGER NOT NULL
);

INSERT OR IGNORE INTO products VALUES
    (1, 'Espresso machine', '咖啡机', 64900, 4),
    (2, 'Electric kettle', '电热水壶', 3950, 25),
    (3, 'Wireless headphones', '无线耳机', 12900, 0),
    (4, 'Desk lamp', '台灯', 2400, 60),
    (5, 'Mechanical keyboard', '机械键盘', 8900, 12),
    (6, 'Travel backpack', '旅行背包', 7500, 8);

INSERT OR IGNORE INTO orders VALUES
    ('A-17', 'demo', 1, 1, 64900, 0, 'shipped, now in Rotterdam, arriving on Friday'),
    ('A-18', 'demo', 4, 2, 4800, 0, 'delivered'),
    ('A-19', 'demo', 5, 1, 8900, 0, 'being packed'),
    ('B-42', 'other', 3, 1, 12900, 0, 'delivered');

PRAGMA user_version = 1;
COMMIT;
