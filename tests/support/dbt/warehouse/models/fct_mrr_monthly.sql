select * from marts.fct_mrr_monthly
