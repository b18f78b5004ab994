create table orders (
  id text primary key,
  customer_name text not null,
  total integer not null,
  status text not null check (status in ('PENDING', 'SHIPPING', 'DELIVERED', 'CANCELLED'))
);
insert into orders values
  ('ORD-1001', 'Example Bakery', 12800, 'SHIPPING'),
  ('ORD-1002', 'Example Books', 4500, 'PENDING'),
  ('ORD-1003', 'Example Florist', 9900, 'DELIVERED');
