create table counter (n integer);
insert into counter values (0);
