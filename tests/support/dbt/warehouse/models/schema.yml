models:
  - name: dim_accounts
    description: One row for each account, test accounts included.
    columns:
      - {name: account_id, data_tests: [unique, not_null]}
      - name: region
        description: The sales region.
        data_tests:
          - accepted_values: {arguments: {values: [AMER, APAC, EMEA]}}
      - name: domain
        data_tests:
          - unique: {config: {where: not is_test}}
  - name: fct_invoices
    description: One row for each invoice, in the account's currency.
    columns:
      - {name: invoice_id, data_tests: [unique]}
  - name: fct_opportunities
    columns:
      - name: account_id
        data_tests:
          - relationships: {arguments: {to: "ref('dim_accounts')", field: account_id}}
  - name: dim_customers
    deprecation_date: 2026-01-01
  - name: dim_date
    time_spine: {standard_granularity_column: date_day}
    columns:
      - {name: date_day, granularity: day}

semantic_models:
  - name: accounts
    model: ref('dim_accounts')
    entities:
      - {name: account, type: primary, expr: account_id}
    dimensions:
      - {name: region, type: categorical}
      - {name: reseller, type: categorical}
      - {name: is_real, type: categorical, expr: not is_test and deleted_at is null}
  - name: mrr
    model: ref('fct_mrr_monthly')
    primary_entity: account_month
    defaults: {agg_time_dimension: month_start}
    entities:
      - {name: account, type: foreign, expr: account_id}
    dimensions:
      - {name: month_start, type: time, type_params: {time_granularity: month}}
      - {name: movement, type: categorical}
    measures:
      - name: mrr_usd
        agg: sum
        expr: mrr_usd_cents / 100.0
        non_additive_dimension: {name: month_start, window_choice: max}
      - {name: mrr_change_usd, agg: sum, expr: mrr_change_usd_cents / 100.0}
      - {name: churned, agg: sum_boolean, expr: movement = 'churn'}
      - {name: opening, agg: sum_boolean, expr: movement <> 'new'}

metrics:
  - name: mrr
    label: MRR
    description: Monthly recurring revenue in USD, without test or deleted accounts.
    type: simple
    type_params: {measure: mrr_usd}
    filter: &real "{{ Dimension('account__is_real') }}"
  - {name: churned, label: Churned accounts, type: simple, type_params: {measure: churned}, filter: *real}
  - {name: opening, label: Opening accounts, type: simple, type_params: {measure: opening}, filter: *real}
  - {name: logo_churn, label: Logo churn, type: ratio, type_params: {numerator: churned, denominator: opening}}
  - {name: arr, label: ARR, type: derived, type_params: {expr: 12 * mrr, metrics: [{name: mrr}]}}
  - name: net_new_mrr_ytd
    label: Net new MRR, year to date
    type: cumulative
    type_params:
      measure: mrr_change_usd
      cumulative_type_params: {grain_to_date: year}
    filter: *real
