select * from marts.dim_date
