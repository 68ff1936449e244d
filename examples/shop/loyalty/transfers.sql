-- A loader creates this table from feed.conf, which seamcheck cannot read. The gate `feed` guards it instead.
SELECT member_email, points_moved
FROM partner.transfers;
