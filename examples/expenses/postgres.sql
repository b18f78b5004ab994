create table employees (employee_id text primary key, department text not null);
create table expenses (
  expense_id text primary key,
  employee_id text not null references employees,
  spent_on date not null,
  category text not null,
  description text not null,
  amount bigint not null,
  status text not null
);
\copy employees from 'employees.csv' with (format csv, header)
\copy expenses from 'expenses.csv' with (format csv, header)
