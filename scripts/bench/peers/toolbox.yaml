# `findOrder` of examples/orders, for Google's MCP Toolbox.
kind: source
name: shop
type: sqlite
database: shop.db
---
kind: tool
name: findOrder
type: sqlite-sql
source: shop
description: Look up one order. Use it when the user names an order code.
parameters:
  - { name: orderId, type: string, description: "Order code, such as ORD-1001" }
statement: select id, customer_name as customerName, total, status from orders where id = ?
