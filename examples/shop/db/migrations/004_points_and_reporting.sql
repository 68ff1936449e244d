CREATE TABLE loyalty_points (
    customer_id bigint PRIMARY KEY REFERENCES customers,
    points integer NOT NULL
);

CREATE SCHEMA reporting;

CREATE TABLE reporting.daily_revenue (
    day date NOT NULL,
    country char(2) NOT NULL,
    orders integer NOT NULL,
    revenue_cents bigint NOT NULL,
    PRIMARY KEY (day, country)
);
