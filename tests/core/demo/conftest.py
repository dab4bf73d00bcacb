import pytest

_COMPANY = "companyName,contactName,contactTitle,address,city,region,postalCode,country,phone,fax"
_FILES = {
    "categories": 'categoryID,categoryName,description\n901,Pickles,"Sour, salty or both"\n',
    "suppliers": f"supplierID,{_COMPANY},homePage\n"
    "901,Brine, Ltd.,NULL,Owner,1 Quay,Hull,NULL,HU1,UK,555,NULL,NULL\n",
    "customers": f"customerID,{_COMPANY}\n"
    'TEST1,Café Zero,NULL,Owner," 2, rue Neuve",Lille,NULL,05900,France,555,NULL\n',
    "products": "productID,productName,supplierID,categoryID,quantityPerUnit,unitPrice,"
    "unitsInStock,unitsOnOrder,reorderLevel,discontinued\n"
    "901,Gherkins,901,901,12 jars,18.50,39,0,10,0\n"
    "902,Capers,901,901,6 jars,7.00,0,0,0,1\n",
    "orders": "orderID,customerID,employeeID,orderDate,requiredDate,shippedDate,shipVia,freight,"
    "shipName,shipAddress,shipCity,shipRegion,shipPostalCode,shipCountry\n"
    "901,TEST1,5,2020-07-04 00:00:00.000,2020-08-01,NULL,3,32.38,Zero,2, rue Neuve,Lille,NULL,"
    "05900,France\n"
    "902,TEST1,5,2020-07-05,2020-08-02,2020-07-09,3,1.5,Zero,Dock 4,Lille,NULL,05900,France\n",
    "order-details": "orderID,productID,unitPrice,quantity,discount\n"
    "901,901,18.50,12,0\n"
    "901,902,7.00,1,0.15\n",
}


@pytest.fixture
def tiny_folder(tmp_path):
    """Files in the form of Northwind's, faults included, with ids that it does not use."""
    folder = tmp_path / "tiny"
    folder.mkdir()
    for name, text in _FILES.items():
        (folder / f"{name}.csv").write_text(text, encoding="utf-8")
    return folder
